prepull_images: true
