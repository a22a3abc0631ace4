remove_confirm: false
remove_etcd_member: ""
