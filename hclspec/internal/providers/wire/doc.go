// Package wire is generated from provider.proto. To generate it again, put
// protoc and protoc-gen-go on PATH.
//
// HashiCorp's library keeps these messages internal, and any copy of its whole
// protocol registers names that the provisioner plugins have too, which panics.
package wire

//go:generate protoc --go_out=paths=source_relative:. provider.proto
