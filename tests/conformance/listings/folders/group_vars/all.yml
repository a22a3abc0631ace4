current_folder: true
