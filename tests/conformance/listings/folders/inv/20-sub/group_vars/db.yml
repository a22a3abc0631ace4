nested_folder: unused
