// Package schema lists the arguments of every block.
package schema

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"tfprov/hclspec/kinds"
	"tfprov/hclspec/plan"
)

// Arguments maps the name of each argument to the type that it is converted to.
type Arguments map[string]cty.Type

// Names returns the names, sorted.
func (a Arguments) Names() []string { return slices.Sorted(maps.Keys(a)) }

var (
	text     = cty.String
	flag     = cty.Bool
	number   = cty.Number
	duration = cty.String
)

// The blocks of a step that lay arguments over its connection.
const (
	ConnectionOptions = "connection_options"
	Reconnect         = "reconnect"
)

// ConnectionBlocks returns those that a kind takes.
func ConnectionBlocks(kind plan.Kind) []string {
	switch kind {
	case plan.KindLocalExec:
		return nil
	case plan.KindRemoteExec, plan.KindReboot:
		return []string{ConnectionOptions, Reconnect}
	default:
		return []string{ConnectionOptions}
	}
}

// Connection serves connection blocks and [ConnectionBlocks].
var Connection = Arguments{
	"type": text, "host": text, "port": number, "user": text, "password": text,
	"timeout": duration, "script_path": text, "target_platform": text,
	"private_key": text, "private_key_passphrase": text, "certificate": text, "host_key": text,
	"agent": flag, "agent_identity": text, "agent_forwarding": flag,
	"bastion_host": text, "bastion_port": number, "bastion_user": text, "bastion_password": text,
	"bastion_private_key": text, "bastion_certificate": text, "bastion_host_key": text,
	"proxy_scheme": text, "proxy_host": text, "proxy_port": number,
	"proxy_user_name": text, "proxy_user_password": text, "proxy_command": text,
	"https": flag, "insecure": flag, "use_ntlm": flag, "cacert": text,
	"sudo_password": text, "ssh_config": text, "known_hosts": text, "host_key_policy": text,
	"keepalive_timeout": duration, "reuse_connection": flag,
}

// Credentials are the connection arguments that are always masked.
var Credentials = []string{
	"password", "private_key", "private_key_passphrase", "sudo_password",
	"bastion_password", "bastion_private_key", "proxy_user_password",
}

var types = map[kinds.Type]cty.Type{
	kinds.Text: text, kinds.Flag: flag, kinds.Number: number, kinds.Duration: duration,
	kinds.Texts: cty.List(cty.String), kinds.Codes: cty.List(cty.Number), kinds.Mapping: cty.Map(cty.String),
	kinds.Anything: cty.DynamicPseudoType,
}

// Provisioners holds each kind's arguments, but for [Keywords].
var Provisioners = provisioners()

func provisioners() map[plan.Kind]Arguments {
	all := map[plan.Kind]Arguments{}
	for _, kind := range kinds.All() {
		all[kind] = Arguments{}
		for _, argument := range kinds.Arguments(kind) {
			if argument.Type != kinds.Keyword {
				all[kind][argument.Name] = types[argument.Type]
			}
		}
	}
	return all
}

// StepType is a kind's arguments as an object, with one more for each of its [ConnectionBlocks].
func StepType(kind plan.Kind) cty.Type {
	attributes := maps.Clone(Provisioners[kind])
	for _, name := range ConnectionBlocks(kind) {
		attributes[name] = cty.Object(Connection)
	}
	return cty.Object(attributes)
}

// Keywords are the arguments that are not evaluated. All kinds have the same.
var Keywords = keywords()

func keywords() (names []string) {
	for _, argument := range kinds.Arguments(plan.KindRemoteExec) {
		if argument.Type == kinds.Keyword {
			names = append(names, argument.Name)
		}
	}
	return names
}

// The arguments of the blocks whose values have no one type.
var (
	Variable   = []string{"default", "description", "ephemeral", "nullable", "sensitive", "type"}
	Settings   = []string{"concurrent", "project"}
	Validation = []string{"condition", "error_message"}
	Include    = []string{"enabled", "inputs", "source"}
	Dynamic    = []string{"for_each", "iterator", "labels"}
	Target     = slices.Concat(everyTarget, []string{"resource", "triggers"})
	// Resources are the resource types that can stand in a .prov.hcl file.
	Resources = map[string][]string{
		"null_resource":  slices.Concat(everyTarget, []string{"provider", "triggers"}),
		"terraform_data": slices.Concat(everyTarget, []string{"input", "provider", "triggers_replace"}),
	}

	everyTarget = []string{"count", "depends_on", "for_each", "max_fail_percentage", "serial"}
)

// ByBlock returns the sorted arguments of every block, by the block's header.
func ByBlock() map[string][]string {
	blocks := map[string][]string{
		"tfprov":                Settings,
		"variable":              Variable,
		"validation":            Validation,
		"target":                Target,
		"include":               Include,
		"connection":            Connection.Names(),
		`dynamic "provisioner"`: Dynamic,
	}
	for kind, arguments := range Provisioners {
		blocks[fmt.Sprintf("provisioner %q", kind)] = append(arguments.Names(), Keywords...)
	}
	for resourceType, names := range Resources {
		blocks[fmt.Sprintf("resource %q", resourceType)] = names
	}
	for header, names := range blocks {
		blocks[header] = slices.Sorted(slices.Values(names))
	}
	return blocks
}

// Body returns the schema of a body whose arguments are all optional.
func Body(arguments []string, blocks ...hcl.BlockHeaderSchema) *hcl.BodySchema {
	s := &hcl.BodySchema{Blocks: blocks}
	for _, name := range arguments {
		s.Attributes = append(s.Attributes, hcl.AttributeSchema{Name: name})
	}
	return s
}
