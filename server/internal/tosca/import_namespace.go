package tosca

import (
	"iter"
	"slices"
	"strings"
)

type typeName struct {
	kind Kind
	name string
}

// namespace holds the types of one file and of all that it imports without a prefix.
type namespace struct {
	path      string // the prefixes by which the entry file reaches it, such as "a:b:"
	types     map[typeName]*Type
	prefixed  map[string][]*namespace
	normative bool // the built-in types are part of it
}

// typeIndex finds types by name. It outlives the documents.
type typeIndex struct {
	root    *namespace
	builtin map[typeName]*Type
	all     []*Type
}

// Type returns the type that the entry file would mean by name, short or full, or nil.
func (t *Template) Type(kind Kind, name string) *Type {
	x, key := t.types, typeName{kind, name}
	if found := x.find(x.root, key); found != nil {
		return found
	}
	return x.normative(x.root, key)
}

// TypeNames yields the full names of the types of one kind.
func (t *Template) TypeNames(kind Kind) iter.Seq[string] { return t.types.names(kind) }

func (x *typeIndex) names(kind Kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, t := range x.all {
			if t.Kind == kind && !yield(t.Name) {
				return
			}
		}
	}
}

// find looks for a name in ns, and through the prefixes that the name starts with.
func (x *typeIndex) find(ns *namespace, key typeName) *Type {
	if t := x.unprefixed(ns, key); t != nil || len(ns.prefixed) == 0 {
		return t
	}
	type attempt struct {
		ns   *namespace
		name string
	}
	queue, tried := []attempt{{ns, key.name}}, map[attempt]bool{}
	for i := 0; i < len(queue); i++ {
		ns, name := queue[i].ns, queue[i].name
		if t := x.unprefixed(ns, typeName{key.kind, name}); t != nil {
			return t
		}
		for cut := range min(len(name), longestPrefix) {
			if name[cut] != ':' && name[cut] != '.' {
				continue
			}
			for _, inner := range ns.prefixed[name[:cut]] {
				if next := (attempt{inner, name[cut+1:]}); !tried[next] {
					queue, tried[next] = append(queue, next), true
				}
			}
		}
	}
	return nil
}

// longestPrefix keeps the search of a very long name linear.
const longestPrefix = 256

func (x *typeIndex) unprefixed(ns *namespace, key typeName) *Type {
	if t := ns.types[key]; t != nil {
		return t
	}
	if t := primitives[key.name]; t != nil && key.kind == DataType {
		return t
	}
	if ns.normative {
		return x.normative(ns, key)
	}
	return nil
}

// normative finds a type of the tosca namespace by any of its names. A file's definition
// comes before the built-in one.
func (x *typeIndex) normative(ns *namespace, key typeName) *Type {
	byFullName := func(name string) *Type {
		for _, name := range [...]string{name, renamed[name]} {
			for _, types := range [...]map[typeName]*Type{ns.types, x.root.types, x.builtin} {
				if t := types[typeName{key.kind, name}]; t != nil {
					return t
				}
			}
		}
		return nil
	}
	short := strings.TrimPrefix(key.name, "tosca:")
	if strings.HasPrefix(short, "tosca.") {
		return byFullName(short)
	}
	for _, prefix := range normativePrefixes[key.kind] {
		if t := byFullName(prefix + short); t != nil {
			return t
		}
	}
	if key.kind == DataType {
		return primitives[short]
	}
	return nil
}

// buildNamespaces gives each document its home, and each type its full name.
func (l *linker) buildNamespaces() {
	l.namespaces = map[*document]*namespace{}
	queue := []*document{l.docs[0]}
	l.types.root = &namespace{}
	l.namespaces[l.docs[0]] = l.types.root
	for i := 0; i < len(queue) && l.exceeded == nil; i++ {
		queue = append(queue, l.fillNamespace(queue[i])...)
	}
}

// fillNamespace gathers the namespace that starts at first, and returns the documents that
// start new ones.
func (l *linker) fillNamespace(first *document) (next []*document) {
	ns := l.namespaces[first]
	ns.types, ns.prefixed = map[typeName]*Type{}, map[string][]*namespace{}
	for _, doc := range slices.Backward(importedFirst(first, nil, map[*document]bool{})) {
		if !l.spend(len(doc.types)+len(doc.imports), doc.root.Place()) {
			return nil
		}
		l.join(ns, doc)
		for _, imp := range doc.imports {
			if imp.prefix == "" {
				continue
			}
			if l.namespaces[imp.doc] == nil {
				l.spendText(len(ns.path), doc.root.Place())
				l.namespaces[imp.doc] = &namespace{path: ns.path + imp.prefix + ":", normative: imp.doc == nil}
				if imp.doc != nil {
					next = append(next, imp.doc)
				}
			}
			ns.prefixed[imp.prefix] = append(ns.prefixed[imp.prefix], l.namespaces[imp.doc])
		}
	}
	return next
}

// importedFirst appends to order what doc imports without a prefix, at any depth, and then doc.
func importedFirst(doc *document, order []*document, seen map[*document]bool) []*document {
	seen[doc] = true
	for _, imp := range doc.imports {
		if imp.prefix == "" && imp.doc != nil && !seen[imp.doc] {
			order = importedFirst(imp.doc, order, seen)
		}
	}
	return append(order, doc)
}

// join adds a document's types to a namespace. The first that it joins is its home.
func (l *linker) join(ns *namespace, doc *document) {

	if doc.home == nil {
		doc.home = ns
	}
	ns.normative = ns.normative || doc.seesNormative()
	for _, t := range doc.types {
		key := typeName{t.Kind, l.declarations[t].name}
		if winner := ns.types[key]; winner != nil {
			l.warn(t.Place, "%s %q is also defined at %s, and that definition is used", t.Kind, key.name, winner.Place.Pos())
			continue
		}
		ns.types[key] = t
		if t.Name == "" {
			t.Name = ns.path + key.name
			l.spendText(len(ns.path), t.Place)
			l.types.all = append(l.types.all, t)
		}
	}
}

// lookUp returns the type that a file means by a name, or nil.
func (l *linker) lookUp(doc *document, kind Kind, name string) *Type {
	key := typeName{kind, name}
	t, seen := doc.known[key]
	if !seen {
		t = l.search(doc, key)
		if doc.known == nil {
			doc.known = map[typeName]*Type{}
		}
		doc.known[key] = t
	}
	return t
}

func (l *linker) search(doc *document, key typeName) *Type {
	if doc.builtin {
		return l.types.normative(l.types.root, key)
	}
	// Two files of a namespace may give one prefix to different imports: a file's own comes first.
	if prefix, rest, ok := strings.Cut(key.name, ":"); ok && l.spend(len(doc.imports), doc.root.Place()) {
		for _, imp := range doc.imports {
			if imp.prefix == prefix && prefix != "" {
				if t := l.types.find(l.namespaces[imp.doc], typeName{key.kind, rest}); t != nil {
					return t
				}
			}
		}
	}
	if t := l.types.find(doc.home, key); t != nil || doc.dialect.is2() {
		return t
	}
	return l.types.find(l.types.root, key)
}
