next_file: settings/chained.json
