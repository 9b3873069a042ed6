package kinds

import (
	"fmt"
	"maps"
	"slices"

	"tfprov/hclspec/plan"
)

type scalar interface{ ~string | ~bool | ~int }

// setting leaves out a zero value, so that a later release can add arguments
// without changing the fingerprints of steps that do not use them.
func setting[T scalar](name string, v T) []Effect {
	var zero T
	if v == zero {
		return nil
	}
	return []Effect{{Name: name, Value: fmt.Sprint(v)}}
}

func each[T scalar](name string, form Form, values []T) (effects []Effect) {
	for _, v := range values {
		effects = append(effects, Effect{Name: name, Value: fmt.Sprint(v), Form: form})
	}
	return effects
}

// value declares an argument whose effect is its value.
func value[T scalar](name string, ty Type, get func(*plan.Step) T) Argument {
	return Argument{Name: name, Type: ty, Effects: func(s *plan.Step) []Effect { return setting(name, get(s)) }}
}

// local is value for text that may name paths on this machine.
func local(name string, ty Type, get func(*plan.Step) string) Argument {
	return Argument{Name: name, Type: ty, Effects: func(s *plan.Step) []Effect { return each(name, LocalSetting, []string{get(s)}) }}
}

func list[T scalar](name string, ty Type, get func(*plan.Step) []T) Argument {
	return Argument{Name: name, Type: ty, Effects: func(s *plan.Step) []Effect { return each(name, Element, get(s)) }}
}

func environment(form Form, get func(*plan.Step) map[string]string) Argument {
	return Argument{Name: "environment", Type: Mapping, Effects: func(s *plan.Step) []Effect {
		var assignments []string
		for _, name := range slices.Sorted(maps.Keys(get(s))) {
			assignments = append(assignments, name+"="+get(s)[name])
		}
		return each("environment", form, assignments)
	}}
}

func notInApply(reason string, arguments ...Argument) []Argument {
	for i := range arguments {
		arguments[i].NotInApply = reason
	}
	return arguments
}
