place: .
