collect_diagnostics: true
