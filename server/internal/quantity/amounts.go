// Package quantity is amounts of cpu, memory and the like, written as in Kubernetes.
package quantity

import (
	"maps"
	"slices"
	"sort"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Amounts holds a quantity for each resource that it names. No method changes one.
type Amounts map[string]resource.Quantity

// Names returns the resources in order.
func (a Amounts) Names() []string { return slices.Sorted(maps.Keys(a)) }

// Text returns one resource's quantity in its canonical form, which is "0" if a lacks it.
func (a Amounts) Text(name string) string {
	q := a[name].DeepCopy()
	return q.String()
}

// Texts returns every quantity in its canonical form. It is nil only if a is.
func (a Amounts) Texts() map[string]string {
	if a == nil {
		return nil
	}
	texts := make(map[string]string, len(a))
	for name := range a {
		texts[name] = a.Text(name)
	}
	return texts
}

// String gives "cpu 2, memory 4Gi".
func (a Amounts) String() string {
	var parts []string
	for _, name := range a.Names() {
		parts = append(parts, name+" "+a.Text(name))
	}
	return strings.Join(parts, ", ")
}

// Equal reports whether both name the same resources, with the same quantities however written.
func (a Amounts) Equal(b Amounts) bool { return maps.EqualFunc(a, b, resource.Quantity.Equal) }

// Covers reports whether a has at least as much as b of everything.
func (a Amounts) Covers(b Amounts) bool {
	for name, q := range b {
		if q.Cmp(a[name]) > 0 {
			return false
		}
	}
	return true
}

// Plus returns the sum.
func (a Amounts) Plus(b Amounts) Amounts { return a.combine(b, (*resource.Quantity).Add) }

// Max returns the greater quantity of each resource.
func (a Amounts) Max(b Amounts) Amounts {
	return a.combine(b, func(mine *resource.Quantity, theirs resource.Quantity) {
		if theirs.Cmp(*mine) > 0 {
			*mine = theirs
		}
	})
}

func (a Amounts) combine(b Amounts, change func(*resource.Quantity, resource.Quantity)) Amounts {
	if len(b) == 0 {
		return a
	}
	result := make(Amounts, len(b))
	maps.Copy(result, a)
	for name, theirs := range b {
		mine := a[name].DeepCopy()
		change(&mine, theirs)
		result[name] = mine
	}
	return result
}

// Times returns what count instances need, if each needs a. It leaves out what comes to nothing.
func (a Amounts) Times(count int) (product Amounts) {
	for name, q := range a {
		if q = q.DeepCopy(); count > 0 && !q.IsZero() {
			if product == nil {
				product = Amounts{}
			}
			q.Mul(int64(count))
			product[name] = q
		}
	}
	return product
}

// universal are the resources that every cluster has some of.
var universal = []string{"cpu", "memory", "ephemeral-storage", "storage", "pods"}

// Free returns what a capacity has left of a resource once used is taken from it, and whether
// it bounds that resource at all. A capacity that is silent on memory does not bound it, whereas
// one that is silent on a device has none.
func (a Amounts) Free(name string, used Amounts) (free resource.Quantity, bounded bool) {
	all, listed := a[name]
	if len(a) == 0 || !listed && slices.Contains(universal, name) {
		return free, false
	}
	if free = all.DeepCopy(); free.Cmp(used[name]) <= 0 {
		return resource.Quantity{}, true
	}
	free.Sub(used[name])
	return free, true
}

// Fitting returns how many instances, up to most, fit in a if each needs so much. A resource
// that a does not name is unbounded.
func (a Amounts) Fitting(each Amounts, most int) int {
	for name, available := range a {
		most = sort.Search(most, func(count int) bool {
			need := each[name].DeepCopy()
			need.Mul(int64(count + 1))
			return need.Cmp(available) > 0
		})
	}
	return most
}

// Overfilled reports whether a capacity is passed in a resource whose use grows from before to after.
func (a Amounts) Overfilled(before, after Amounts) bool {
	for name, used := range after {
		if all, bounded := a.Free(name, nil); bounded && used.Cmp(all) > 0 && used.Cmp(before[name]) > 0 {
			return true
		}
	}
	return false
}
