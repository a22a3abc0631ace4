from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"name": {}, "region": {}, "zone": {}})
module.exit_json(place=[module.params["region"], module.params["zone"]])
