- name: Ask whether an earlier run finished the hook {{ hook }}
  refit.k8s.checkpoint:
    step: "{{ hook }}"
  register: hook_checkpoint

- name: Run the hook unless it is done
  when: not hook_checkpoint.done
  block:
    - name: Run the hook {{ hook }}
      ansible.builtin.include_tasks: "{{ hook_file }}"
      loop: "{{ hook_files[hook] }}"
      loop_control:
        loop_var: hook_file
  rescue:
    - name: Stop after the failed hook
      refit.k8s.stop:
        during: "{{ hook }}_hook"

- name: Record the end of the hook {{ hook }}
  refit.k8s.checkpoint:
    step: "{{ hook }}"
    done: true
