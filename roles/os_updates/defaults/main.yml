patch_runtime: false
patch_exclude: []
patch_package_manager: auto
patch_lock_timeout: 600
os_updates_state: installed
