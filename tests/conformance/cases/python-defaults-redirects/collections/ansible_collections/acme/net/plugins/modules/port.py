from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"data": {"default": "unset"}})
module.exit_json(data=module.params["data"])
