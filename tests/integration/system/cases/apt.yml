- hosts: all
  gather_facts: false
  tasks:
    - shell: |
        mkdir -p /srv/repo && cd /srv/repo
        for package in one:1.0 one:2.0 two:1.0 three:1.0; do
          mkdir -p tree/DEBIAN
          printf 'Package: %s\nVersion: %s\nArchitecture: all\nSection: misc\nMaintainer: none\nDescription: none\n' \
            "${package%:*}" "${package#*:}" >control
          cp control tree/DEBIAN && dpkg-deb -Znone -b tree "${package%:*}_${package#*:}.deb"
          for file in "${package%:*}_${package#*:}.deb"; do
            cat control; printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' $file $(stat -c %s $file) $(sha256sum $file | cut -c -64)
          done >>Packages
        done
    - include_tasks: thrice.yml
      vars:
        module: apt_repository
        keep: [repo, state, sources_added, sources_removed]
        look: grep -r . /etc/apt/sources.list.d
        steps:
          - {repo: "deb [trusted=yes] file:///srv/repo ./"}
          - {repo: "deb http://mirror.invalid/debian stable main", filename: extra, update_cache: false}
          - {repo: "deb http://mirror.invalid/debian stable main", state: absent, update_cache: false}
    - include_tasks: thrice.yml
      vars:
        module: apt
        keep: []
        look: dpkg-query -W one two three || true
        steps:
          - {name: one=1.0}
          - {name: [one, two], update_cache: true, cache_valid_time: 3600}
          - {name: one, state: latest}
          - {name: one=1.0, allow_downgrade: true}
          - {upgrade: dist}
          - {name: nowhere}
          - {name: [two, nowhere], state: absent, purge: true}
          - {deb: /srv/repo/three_1.0.deb}
    - include_tasks: thrice.yml
      vars:
        module: package
        keep: []
        steps:
          - {name: two, state: present}
    - include_tasks: thrice.yml
      vars:
        module: dpkg_selections
        keep: [before, after]
        look: apt-mark showhold
        steps:
          - {name: one, selection: hold}
          - {name: nowhere, selection: hold}
    - include_tasks: thrice.yml
      vars:
        module: package_facts
        keep: []
        steps: [{manager: apt}]
    - include_tasks: thrice.yml
      vars:
        module: debug
        keep: []
        passes: [first]
        steps:
          - msg: "{{ ['name', 'version', 'arch', 'category', 'source'] | map('extract', packages.one.0) | list }}"
    - include_tasks: thrice.yml
      vars:
        module: deb822_repository
        keep: [repo, dest, key_filename]
        look: cat /etc/apt/sources.list.d/*.sources; ls /etc/apt/keyrings
        steps:
          - {name: My_Repo, uris: "http://mirror.invalid/debian", suites: stable, components: [main, contrib], enabled: false}
          - {name: inline, uris: "http://mirror.invalid/a", suites: ./, signed_by: "-----BEGIN\n\nkey\n-----END\n"}
          - {name: gone, uris: "http://mirror.invalid/b", suites: ./, signed_by: /etc/key.gpg}
          - {name: gone, state: absent}
