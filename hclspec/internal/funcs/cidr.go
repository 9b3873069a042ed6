package funcs

import (
	"math/big"
	"net"
	"regexp"
	"strings"

	"github.com/apparentlymart/go-cidr/cidr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

func networks() table {
	newBits := param("newbits", cty.Number)
	return table{
		"cidrcontains": define(cty.Bool, onNetwork(cidrContains), text("containing_prefix"), text("contained_ip_or_prefix")),
		"cidrhost":     define(cty.String, onNetwork(cidrHost), text("prefix"), param("hostnum", cty.Number)),
		"cidrnetmask":  define(cty.String, onNetwork(cidrNetmask), text("prefix")),
		"cidrsubnet":   define(cty.String, onNetwork(cidrSubnet), text("prefix"), newBits, param("netnum", cty.Number)),
		"cidrsubnets":  variadic(cty.List(cty.String), onNetwork(cidrSubnets), &newBits, text("prefix")),
	}
}

// Terraform reads 010 in an address as ten, where Go refuses it.
var leadingZeros = regexp.MustCompile(`(^|[.:])0+([0-9a-fA-F])`)

func parseNetwork(s string, arg int) (*net.IPNet, error) {
	_, network, err := net.ParseCIDR(leadingZeros.ReplaceAllString(s, "$1$2"))
	if err != nil {
		return nil, function.NewArgErrorf(arg, "%q is not in CIDR notation, such as 10.0.0.0/16", s)
	}
	return network, nil
}

// onNetwork passes f the network that the first argument names.
func onNetwork(f func(*net.IPNet, []cty.Value) (cty.Value, error)) implementation {
	return func(args []cty.Value) (cty.Value, error) {
		network, err := parseNetwork(args[0].AsString(), 0)
		if err != nil {
			return cty.NilVal, err
		}
		return f(network, args)
	}
}

func wholeNumber(args []cty.Value, i int) (*big.Int, error) {
	f := args[i].AsBigFloat()
	if !f.IsInt() || f.MantExp(nil) > 129 {
		return nil, safef(i, "a whole number that fits in an address is required")
	}
	n, _ := f.Int(nil)
	return n, nil
}

// extraBits reads an argument that lengthens the prefix of network.
func extraBits(network *net.IPNet, args []cty.Value, i, least int) (int, error) {
	n, err := wholeNumber(args, i)
	if err != nil {
		return 0, err
	}
	ones, bits := network.Mask.Size()
	if !n.IsInt64() || n.Int64() < int64(least) || n.Int64() > int64(bits-ones) {
		return 0, function.NewArgErrorf(i, "a prefix of %d bits can be extended by %d to %d bits", ones, least, bits-ones)
	}
	return int(n.Int64()), nil
}

func cidrHost(network *net.IPNet, args []cty.Value) (cty.Value, error) {
	n, err := wholeNumber(args, 1)
	if err != nil {
		return cty.NilVal, err
	}
	ip, err := cidr.HostBig(network, n)
	return cty.StringVal(ip.String()), err
}

func cidrNetmask(network *net.IPNet, _ []cty.Value) (cty.Value, error) {
	if network.IP.To4() == nil {
		return cty.NilVal, safef(0, "only IPv4 networks have a netmask")
	}
	return cty.StringVal(net.IP(network.Mask).String()), nil
}

func cidrSubnet(network *net.IPNet, args []cty.Value) (cty.Value, error) {
	bits, err := extraBits(network, args, 1, 0)
	if err != nil {
		return cty.NilVal, err
	}
	n, err := wholeNumber(args, 2)
	if err != nil {
		return cty.NilVal, err
	}
	if n.Sign() < 0 || n.BitLen() > bits {
		return cty.NilVal, function.NewArgErrorf(2, "%d more bits leave no room for subnet number %s", bits, n)
	}
	subnet, err := cidr.SubnetBig(network, bits, n)
	if err != nil {
		return cty.NilVal, err
	}
	return cty.StringVal(subnet.String()), nil
}

// cidrSubnets gives each subnet the first aligned place after the one before.
func cidrSubnets(network *net.IPNet, args []cty.Value) (cty.Value, error) {
	if len(args) == 1 {
		return cty.ListValEmpty(cty.String), nil
	}
	ones, size := network.Mask.Size()
	var subnets []cty.Value
	used := new(big.Int) // addresses from the start of the network
	for i := 1; i < len(args); i++ {
		bits, err := extraBits(network, args, i, 1)
		if err != nil {
			return cty.NilVal, err
		}
		hostBits, unit := uint(size-ones-bits), big.NewInt(1)
		n := new(big.Int).Sub(used, unit)
		n.Rsh(n, hostBits).Add(n, unit)
		if n.BitLen() > bits {
			return cty.NilVal, safef(i, "the network has no room left for this subnet")
		}
		used.Add(n, unit).Lsh(used, hostBits)
		subnet, err := cidr.SubnetBig(network, bits, n)
		if err != nil {
			return cty.NilVal, err
		}
		subnets = append(subnets, cty.StringVal(subnet.String()))
	}
	return cty.ListVal(subnets), nil
}

func cidrContains(network *net.IPNet, args []cty.Value) (cty.Value, error) {
	s := args[1].AsString()
	first := net.ParseIP(leadingZeros.ReplaceAllString(s, "$1$2"))
	last := first
	if strings.Contains(s, "/") || first == nil {
		inner, err := parseNetwork(s, 1)
		if err != nil {
			return cty.NilVal, err
		}
		first, last = cidr.AddressRange(inner)
	}
	if (first.To4() == nil) != (network.IP.To4() == nil) {
		return cty.NilVal, safef(1, "both arguments must be IPv4, or both IPv6")
	}
	return cty.BoolVal(network.Contains(first) && network.Contains(last)), nil
}
