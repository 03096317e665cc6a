package sandbox

import "reflect"

// How far into a value a function reads.
const (
	textOnly   = 0   // it passes lists and maps on unread
	topLevel   = 1   // it copies a list or a map, but not what is in its items
	everything = 200 // also the deepest nesting allowed, which is how a cycle is found
)

// measure returns the cost of reading so many levels of v. It gives up past largestValue,
// since a list that holds another twice, and so on, is vast though it takes no memory.
func (r *run) measure(v reflect.Value, levels int) int {
	size := 0
	var visit func(v reflect.Value, depth int)
	visit = func(v reflect.Value, depth int) {
		for v.Kind() == reflect.Interface || v.Kind() == reflect.Pointer {
			v = v.Elem()
		}
		switch {
		case size > largestValue:
		case v.Kind() == reflect.String, v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
			size += v.Len()
		case levels == textOnly:
		case depth == everything:
			r.stop("it reads a value that holds itself, or that is nested more than %d deep", everything)
		case v.Kind() == reflect.Slice:
			size += v.Len() * (itemCost + depth)
			for i := 0; levels > topLevel && i < v.Len(); i++ {
				visit(v.Index(i), depth+1)
			}
		case v.Kind() == reflect.Map:
			size += v.Len() * (itemCost + depth)
			for entry := v.MapRange(); levels > topLevel && entry.Next(); {
				visit(entry.Key(), depth+1)
				visit(entry.Value(), depth+1)
			}
		}
	}
	visit(v, 0)
	return size
}

// sharesMaps reports whether one map is reached twice from values, which have no cycle.
func sharesMaps(values ...map[string]any) bool {
	seen := map[uintptr]bool{}
	var visit func(v reflect.Value) bool
	visit = func(v reflect.Value) bool {
		if v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		if v.Kind() != reflect.Map || v.IsNil() {
			return false
		}
		shared := seen[v.Pointer()]
		seen[v.Pointer()] = true
		for entry := v.MapRange(); !shared && entry.Next(); {
			shared = visit(entry.Value())
		}
		return shared
	}
	for _, v := range values {
		if visit(reflect.ValueOf(v)) {
			return true
		}
	}
	return false
}
