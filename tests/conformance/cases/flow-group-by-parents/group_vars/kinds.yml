level: parent
