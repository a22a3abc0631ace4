- hosts: all
  gather_facts: false
  tasks:
    - import_tasks: rpm_repository.yml
    - include_tasks: thrice.yml
      vars:
        module: yum_repository
        keep: [repo, state]
        look: cat /etc/yum.repos.d/*
        steps:
          - {name: local, description: Local, baseurl: "file:///srv/repo", gpgcheck: false}
          - {name: spare, file: local, description: Spare, baseurl: ["file:///a", "file:///b"], enabled: false, exclude: [a, b]}
          - {name: gone, description: Gone, metalink: "file:///c"}
          - {name: gone, state: absent}
    - include_tasks: thrice.yml
      vars:
        module: dnf
        keep: []
        look: rpm -qa
        steps:
          - {name: one-1, releasever: "1", use_backend: dnf4}
          - {name: [one, two], releasever: "1", use_backend: dnf4}
          - {name: one, state: latest, releasever: "1", use_backend: dnf4}
          - {name: nowhere, releasever: "1", use_backend: dnf4}
          - {name: [one, two], state: absent, releasever: "1", use_backend: dnf4}
    - command: zypper addrepo --no-gpgcheck /srv/repo local
    - include_tasks: thrice.yml
      vars:
        module: community.general.zypper
        keep: []
        look: rpm -qa
        steps:
          - {name: [one=1, two], update_cache: true}
          - {name: one, state: latest}
          - {name: one, state: absent}
    - file: {path: /etc/zypp/repos.d/local.repo, state: absent}
    - include_tasks: thrice.yml
      vars:
        module: yum
        keep: []
        look: rpm -qa
        steps:
          - {name: one, releasever: "1", use_backend: dnf4}
