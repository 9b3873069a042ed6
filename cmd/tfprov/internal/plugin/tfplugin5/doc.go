// Package tfplugin5 is generated from provisioner.proto. To generate it again,
// put protoc, protoc-gen-go and protoc-gen-go-grpc on PATH.
package tfplugin5

//go:generate protoc --go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. provisioner.proto
