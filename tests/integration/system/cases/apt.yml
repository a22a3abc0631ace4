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
    - shell: apt-mark auto one three
    - include_tasks: thrice.yml
      vars:
        module: apt
        keep: []
        passes: [first]
        look: dpkg-query -W three
        steps:
          - {autoremove: true, autoclean: true}
          - {autoremove: true, clean: true}
          - {autoremove: true, cache_valid_time: 3600}
          - {name: one, clean: true}
    - apt:
      args: "{{ item }}"
      loop:
        - {autoremove: true}
        - {autoremove: true}
        - {autoclean: true}
        - {clean: true}
        - {upgrade: safe}
        - {name: "*", state: latest}
        - {name: one, state: latest}
        - {name: nowhere}
      register: runs
      ignore_errors: true
    - set_fact:
        results: "{{ results + [{'item': run.item, 'changed': run.changed, 'keys': keys | select('in', run) | list, 'counts': counts}] }}"
      vars:
        keys: "{{ ['msg', 'stdout', 'stdout_lines'] + (['rc'] if run is failed else []) }}"
        counts: "{{ run.stdout | default('') | regex_findall('[0-9]+ upgraded.*') }}"
      loop: "{{ runs.results }}"
      loop_control: {loop_var: run}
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
    - shell: |
        echo 'Acquire::Retries "0";' >/etc/apt/apt.conf.d/retries
        echo 'deb [trusted=yes] http://127.0.0.1:9 ./' >/etc/apt/sources.list.d/down.list
    - include_tasks: thrice.yml
      vars:
        module: apt
        keep: []
        passes: [first]
        steps:
          - {name: one, update_cache: true, update_cache_retries: 1, update_cache_retry_max_delay: 0}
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
