remove_confirm: false
