port: 80
unit: web
