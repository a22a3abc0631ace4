- hosts: all
  become: true
  vars:
    nginx_remove_default_vhost: true
    nginx_vhosts:
      - { server_name: www.example.com, root: /var/www/html }
      - { server_name: docs.example.com, root: /var/www/docs }
      - { server_name: example.com, return: "301 http://www.example.com$request_uri" }
  roles:
    - geerlingguy.nginx
