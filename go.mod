module tfprov

go 1.26.0
