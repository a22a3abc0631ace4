# One Plan. The second play's hosts are those that it has yet to run on, in its batches.
- name: Take up the next Plan
  hosts: "{{ hostvars.localhost.plan_leader | default('!all') }}"
  gather_facts: false
  strategy: linear
  timeout: 0
  become: true
  any_errors_fatal: true
  vars: &plan_variables
    plan: "{{ hostvars.localhost.plan_current }}"
  tasks:
    - name: Take the next Plan, and look for what would stop it
      ansible.builtin.import_role:
        name: plan_rollout
        tasks_from: next

- name: Apply the Plan
  hosts: "{{ hostvars.localhost.plan_hosts | default('!all', true) }}"
  serial: "{{ hostvars.localhost.plan_current.batch_sizes | default(1, true) }}"
  gather_facts: false
  strategy: linear
  timeout: 0
  become: true
  any_errors_fatal: true
  vars: *plan_variables
  roles:
    - plan_node
