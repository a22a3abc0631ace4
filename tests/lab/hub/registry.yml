version: 0.1
log:
  level: warn
storage:
  delete:
    enabled: true
  filesystem:
    rootdirectory: "@STORAGE@"
http:
  addr: "@ADDRESS@:5000"
  secret: lab
