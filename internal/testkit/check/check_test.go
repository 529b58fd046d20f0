package check

import (
	"runtime"
	"testing"
)

// probe is a test that only notes its failure.
type probe struct {
	testing.TB
	failed bool
}

func (p *probe) Fatalf(string, ...any) {
	p.failed = true
	runtime.Goexit()
}

func fails(t *testing.T, assert func(JSON)) bool {
	p, done := &probe{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		assert(Read(p, `{"order":{"price":"20","memo":"","amount":null,"open":true,"fills":[{"n":7}]}}`))
	}()
	<-done
	return p.failed
}

func TestValuesAreReadByTheirPaths(t *testing.T) {
	if fails(t, func(j JSON) {
		j.Want("order.price", "20", "order.memo", "", "order.open", true, "order.fills.#", 1, "order.fills.0.n", 7, "order.fills.0", `{"n":7}`)
		j.Has("order.price").Null("order.amount").Lacks("order.secret", "order.fills.1")
		if _, found := j.Find("order.secret"); found {
			t.Error("a missing field was found")
		}
	}) {
		t.Error("a true assertion failed")
	}
}

func TestNamingAMissingFieldFails(t *testing.T) {
	for name, assert := range map[string]func(JSON){
		"getting a missing field":       func(j JSON) { j.Get("order.prise") },
		"wanting a missing field empty": func(j JSON) { j.Want("order.prise", "") },
		"wanting null empty":            func(j JSON) { j.Want("order.amount", "") },
		"another value":                 func(j JSON) { j.Want("order.price", 21) },
		"past a list's end":             func(j JSON) { j.Get("order.fills.1") },
		"the length of null":            func(j JSON) { j.Get("order.amount.#") },
		"having an empty field":         func(j JSON) { j.Has("order.memo") },
		"finding under no parent":       func(j JSON) { j.Find("ordr.price") },
		"lacking under no parent":       func(j JSON) { j.Lacks("ordr.secret") },
		"lacking under null":            func(j JSON) { j.Lacks("order.amount.secret") },
		"lacking under a string":        func(j JSON) { j.Lacks("order.price.secret") },
		"lacking a name in a list":      func(j JSON) { j.Lacks("order.fills.n") },
		"lacking what is null":          func(j JSON) { j.Lacks("order.amount") },
		"null for a missing field":      func(j JSON) { j.Null("order.secret") },
	} {
		if !fails(t, assert) {
			t.Errorf("%s passed", name)
		}
	}
}
