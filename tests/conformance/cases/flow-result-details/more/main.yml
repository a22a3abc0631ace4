through_link: true
