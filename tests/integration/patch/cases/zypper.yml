- hosts: all
  gather_facts: false
  vars_files: [packages.yml]
  vars:
    manager: zypper
    updated: rpm -qa --queryformat '%{NAME} %{VERSION}\n' | sed -n 's/ 2$//p' | sort
    settings: ls /etc/zypp; cat /etc/zypp/locks
  tasks:
    - import_tasks: rpms.yml
    - shell: zypper addrepo --no-gpgcheck /srv/repo local && zypper addlock held
    - import_tasks: updates.yml
