prepull_images: true
prepull_in_background: false
