url: "http://{{ inventory_hostname }}/"
