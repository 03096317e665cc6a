package quantity

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
)

var (
	resourceName = regexp.MustCompile(`^[A-Za-z0-9]([\w./-]{0,251}[A-Za-z0-9])?$`)
	// spelling is Kubernetes' own without a sign, and with so few digits that arithmetic stays cheap.
	spelling = regexp.MustCompile(`^(\d{1,40}(\.\d{0,20})?|\.\d{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d{1,2})?$`)
)

// Set adds a resource's quantity, given as text.
func (a Amounts) Set(name, text string) error {
	if !resourceName.MatchString(name) {
		return fmt.Errorf("%.64q is not the name of a resource, such as cpu, memory or nvidia.com/gpu", name)
	}
	// Otherwise "CPU" would be a device that no cluster has.
	if !strings.Contains(name, "/") && !strings.HasPrefix(name, "hugepages-") {
		name = strings.ToLower(name)
	}
	if _, repeated := a[name]; repeated {
		return fmt.Errorf("%s is here twice", name)
	}
	if !spelling.MatchString(text) {
		return fmt.Errorf("%s must be a quantity from 0, such as 4, 500m or 16Gi, not %.64q", name, text)
	}
	q, err := resource.ParseQuantity(text)
	if err == nil {
		a[name] = q
	}
	return err
}

// FromTexts undoes Texts, but returns nil for none.
func FromTexts(texts map[string]string) (Amounts, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	a := make(Amounts, len(texts))
	for name, text := range texts {
		if err := a.Set(name, text); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// Read reads the map of numbers or strings that a field holds. It returns nil only for a field
// that is absent or null.
func Read(field string, v *value.Value) (a Amounts, faults problem.List) {
	if v.IsNull() {
		return nil, nil
	}
	if v.Kind() != value.Map {
		faults.Add(v.Pos(), "%s must be a map such as {cpu: 4, memory: 16Gi}, not %s", field, v.Kind())
	}
	a = Amounts{}
	for _, e := range v.Entries() {
		if err := a.Set(e.Key, e.Value.Text()); err != nil {
			faults.Add(e.Pos(), "in %s, %v", field, err)
		}
	}
	return a, faults
}

// Value undoes Read.
func (a Amounts) Value() *value.Value {
	if a == nil {
		return nil
	}
	var entries []value.Entry
	for _, name := range a.Names() {
		entries = append(entries, value.Entry{Key: name, Value: value.NewString(a.Text(name))})
	}
	return value.NewMap(entries)
}
