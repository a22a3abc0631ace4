- hosts: all
  gather_facts: false
  tasks:
    - shell: |
        mkdir -p /srv/repo /etc/yum.repos.d && cd /srv/repo
        for package in one:1 one:2 two:1; do
          printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: none\nLicense: none\nBuildArch: noarch\n%%description\n%%files\n' \
            "${package%:*}" "${package#*:}" >spec
          rpmbuild --quiet -bb --define '_rpmdir /srv/repo' spec
        done
        createrepo_c .
        # Debian's rpm keeps its database in the account's home, where dnf and zypper do not look.
        echo '%_dbpath /var/lib/rpm' >/root/.rpmmacros; mkdir -p /etc/rpm; cp /root/.rpmmacros /etc/rpm/macros; rpm --initdb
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
        passes: [first, second]
        look: rpm -qa
        steps:
          - {name: [one=1, two], update_cache: true}
          - {name: one, state: latest}
          - {name: one, state: absent}
