prepull_additional_images: false
prepull_retries: 3
prepull_timeout: 900
cri_socket: ""
