package sandbox

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value/yaml"
)

const (
	documentFactor = 8        // parsing a byte of YAML, JSON or TOML
	templateFactor = 16       // parsing a byte of a template, twice
	tplCost        = 16 << 10 // Helm copies the table of templates for each call of tpl
)

// library has the functions that get a wrapper: Sprig's, and Go's that make text.
var library = func() template.FuncMap {
	all := sprig.TxtFuncMap()
	// Helm removes or replaces these, and a wrapper would bring Sprig's back.
	for _, name := range []string{"env", "expandenv", "getHostByName", "fail", "toJson", "mustToJson", "fromJson"} {
		delete(all, name)
	}
	maps.Copy(all, template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	maps.Copy(all, repeatable(all))
	deepCopy := all["deepCopy"].(func(any) any)
	for _, name := range []string{"merge", "mergeOverwrite"} {
		merge := all[name].(func(object, ...object) any)
		all[name] = func(into object, sources ...object) any { return merge(into, unshared(into, sources, deepCopy)...) }
	}
	for _, name := range []string{"mustMerge", "mustMergeOverwrite"} {
		merge := all[name].(func(object, ...object) (any, error))
		all[name] = func(into object, sources ...object) (any, error) {
			return merge(into, unshared(into, sources, deepCopy)...)
		}
	}
	return all
}()

// object is what templates call a dict.
type object = map[string]any

// unshared copies the sources of a merge if a map occurs twice. Otherwise the merge could
// make a cycle and then follow it, which overflows the stack and ends the process.
func unshared(into object, sources []object, deepCopy func(any) any) []object {
	if !sharesMaps(append([]object{into}, sources...)...) {
		return sources
	}
	copies := make([]object, len(sources))
	for i, source := range sources {
		copies[i] = deepCopy(source).(object)
	}
	return copies
}

func (r *run) functions() template.FuncMap {
	all := template.FuncMap{
		stepCheck: r.step, tplCheck: r.checkTpl, documentCheck: r.checkDocument, lookupAt: r.lookup,
		printCheck: r.check("printing", everything, outputFactor),
		rangeCheck: r.check("range", topLevel, 1),
		valueCheck: r.check("a function", everything, 1),
	}
	for name, function := range library {
		if name == "now" {
			function = r.now
		}
		all[name] = r.wrap(name, reflect.ValueOf(function)).Interface()
	}
	return all
}

// check returns a function that accounts for a value and passes it on exactly as it came.
func (r *run) check(what string, levels, factor int) func(reflect.Value) reflect.Value {
	return func(v reflect.Value) reflect.Value {
		size := r.measure(v, levels)
		r.allocate(what, float64(size))
		r.spend((factor - 1) * size)
		return v
	}
}

func (r *run) checkTpl(text string) (string, error) {
	r.allocate("tpl", float64(tplCost+templateFactor*len(text)))
	return Instrument("", text)
}

// checkDocument also looks at aliases, with which a short document stands for a vast one.
func (r *run) checkDocument(text string) string {
	r.allocate("parsing", float64(documentFactor*len(text)))
	if strings.Contains(text, "&") && strings.Contains(text, "*") {
		lim := limits.Default()
		lim.Values, lim.UnpackedBytes = largestValue/itemCost, largestValue
		documents, _, err := yaml.Read("", text, yaml.Options{Limits: lim, Lenient: true})
		if problem.ClassOf(err) == problem.Exhausted {
			r.stop("it parses a document that expands to more than %d MiB", largestValue>>20)
		}
		for _, document := range documents {
			r.spend(len(document.String()))
		}
	}
	return text
}

// wrap returns a function of the same type that pays before it works.
func (r *run) wrap(name string, function reflect.Value) reflect.Value {
	invoke := function.Call
	if function.Type().IsVariadic() {
		invoke = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		r.pay(name, spread(args, function.Type().IsVariadic()))
		if slices.Contains(randomFunctions, name) {
			return r.draw(name, func() []reflect.Value { return invoke(args) })
		}
		return invoke(args)
	})
}

func spread(args []reflect.Value, variadic bool) []reflect.Value {
	if !variadic {
		return args
	}
	last := len(args) - 1
	all := slices.Clone(args[:last])
	for i := range args[last].Len() {
		all = append(all, args[last].Index(i))
	}
	return all
}

func (r *run) pay(name string, args []reflect.Value) {
	levels, partly := reach[name]
	c := call{args: args}
	for i, arg := range args {
		if !partly || name == "dict" && i%2 == 0 { // dict prints its keys
			c.size += float64(r.measure(arg, everything))
		} else {
			c.size += float64(r.measure(arg, levels))
		}
		if c.size > largestValue {
			break
		}
	}
	r.allocate(name, callCost+c.size)
	r.allocate(name, extraCost(name)(c))
}
