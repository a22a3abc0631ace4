- hosts: all
  gather_facts: false
  tasks:
    - shell: |
        mkdir -p /srv/www /srv/git && cd /srv/www
        echo one >file; sha256sum file >sums; tar -czf files.tgz file
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /srv/key -out /srv/cert -subj /CN=localhost \
          -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE
        cp {{ playbook_dir }}/server.py /srv; systemd-run --working-directory=/srv/www python3 /srv/server.py
        cd /srv/git; export GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
        git init -b main; git config user.name none; git config user.email none
        echo 1 >file; git add file; git commit -m 1; git tag -a v1 -m v1; echo 2 >file; git commit -am 2
    - include_tasks: thrice.yml
      vars:
        module: wait_for
        keep: [state, port, match_groups, msg]
        passes: [first]
        steps:
          - {port: 8443}
          - {port: 8001, state: stopped}
          - {port: 8001, state: drained}
          - {port: 8001, timeout: 1}
          - {path: /srv/www/file, search_regex: "o(n)e"}
    - include_tasks: thrice.yml
      vars:
        module: uri
        keep: [status, json, content, redirected, url, msg, cookies, content_type]
        passes: [first]
        look: cat /root/saved
        steps:
          - {url: "http://localhost:8000/file", return_content: true}
          - {url: "http://localhost:8000/echo", method: POST, body: {k: [1, é]}, body_format: json}
          - {url: "http://localhost:8000/echo", method: POST, body: {k: [a b, c]}, body_format: form-urlencoded}
          - {url: "http://localhost:8000/private", user: ann, password: opensesame}
          - {url: "http://localhost:8000/private", status_code: [200, 401]}
          - {url: "http://localhost:8000/moved"}
          - {url: "http://localhost:8000/moved", follow_redirects: none}
          - {url: "http://localhost:8001/"}
          - {url: "https://localhost:8443/file", ca_path: /srv/cert, dest: /root/saved}
          - {url: "https://localhost:8443/file", validate_certs: false}
    - include_tasks: thrice.yml
      vars:
        module: uri
        keep: [status]
        look: cat /root/kept
        steps:
          - {url: "http://localhost:8000/file"}
          - {url: "http://localhost:8000/file", dest: /root/kept, creates: /root/kept}
    - include_tasks: thrice.yml
      vars:
        module: get_url
        keep: [dest, status_code, mode]
        look: cd /root; cat a file b; ls
        steps:
          - {url: "http://localhost:8000/file", dest: /root/a, mode: "0600"}
          - {url: "http://localhost:8000/file", dest: /root}
          - {url: "http://localhost:8000/file", dest: /root/b, checksum: "sha256:http://localhost:8000/sums"}
          - {url: "http://localhost:8000/missing", dest: /root/c}
    - include_tasks: thrice.yml
      vars:
        module: get_url
        keep: []
        passes: [first]
        look: ls /root
        steps:
          - {url: "http://localhost:8000/file", dest: /root/d, checksum: "md5:00"}
          - {url: "https://localhost:8443/file", dest: /root/e}
    - uri: {url: "http://elsewhere.invalid/echo"}
      environment: {http_proxy: "http://localhost:8000"}
      register: proxied
      failed_when: proxied.json.path != 'http://elsewhere.invalid/echo'
    - unarchive: {src: "http://localhost:8000/files.tgz", dest: /opt, remote_src: true}
    - include_tasks: thrice.yml
      vars:
        module: git
        keep: [before, after]
        look: cat /opt/file /root/checkout/file
        steps:
          - {repo: /srv/git, dest: /root/checkout}
          - {repo: /srv/git, dest: /root/checkout, version: v1}
          - {repo: /srv/git, dest: /root/checkout, version: main, update: false}
          - {repo: /srv/git, dest: /root/checkout, version: main}
