package topology

import (
	"fmt"
	"slices"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

// PropertyValue is Property for a caller that needs the value: its error says why there is none.
func (v *View) PropertyValue(node, name string) (*value.Value, error) {
	n, err := v.Node(node)
	if err != nil {
		return nil, err
	}
	switch found := v.Property(n, Query{Name: name}); {
	case found.Found():
		return found.Value, nil
	case found.Source.Waits != "":
		return nil, fmt.Errorf("it has no value yet: %s", found.Source.Waits)
	default:
		return nil, fmt.Errorf("node %q has no property %q%s", node, name, problem.DidYouMean(name, slices.Values(n.PropertyNames())))
	}
}
