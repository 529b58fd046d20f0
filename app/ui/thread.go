package ui

import (
	"reflect"
	"sync/atomic"
	"time"

	"fyne.io/fyne/v2"
)

const copiedFor = 2 * time.Second

var ended atomic.Bool

// End drops every later Post. Once its loop has ended, Fyne would run them on the caller's thread.
func End() { ended.Store(true) }

// Quit ends the app's loop. Fyne's App.Quit closes the windows first, and then crashes if
// the pointer moves over one before the loop has ended.
func Quit() { fyne.CurrentApp().Driver().Quit() }

// Post runs change on the UI thread. Call it from any other.
func Post(change func()) {
	fyne.Do(func() {
		if !ended.Load() {
			change()
			Arrange()
		}
	})
}

// Go runs work off the UI thread, and then done on it.
func Go(work func() error, done func(error)) {
	go func() {
		err := work()
		Post(func() { done(err) })
	}()
}

// After runs change on the UI thread after a delay, unless cancel is called there first.
func After(delay time.Duration, change func()) (cancel func()) {
	cancelled := false
	timer := time.AfterFunc(delay, func() {
		Post(func() {
			if !cancelled {
				change()
			}
		})
	})
	return func() {
		cancelled = true
		timer.Stop()
	}
}

// Timer is a delay that can be started again. Its zero value is ready.
type Timer struct{ cancel func() }

// Start replaces whatever the timer was waiting to do.
func (t *Timer) Start(delay time.Duration, change func()) {
	t.Stop()
	t.cancel = After(delay, change)
}

// Stop cancels it.
func (t *Timer) Stop() {
	if t.cancel != nil {
		t.cancel()
	}
}

// Live is a part of a screen that is built again only when its data changes, so that an
// unrelated change costs neither the focus nor memory.
type Live[T any] struct {
	Box   *fyne.Container
	build func(T) []fyne.CanvasObject
	last  *T
}

// NewLive returns a part that is hidden until Set gives it something to show.
func NewLive[T any](build func(T) []fyne.CanvasObject) *Live[T] {
	l := &Live[T]{Box: Column(12), build: build}
	l.Box.Hide()
	return l
}

// Set shows data.
func (l *Live[T]) Set(data T) {
	if l.last != nil && reflect.DeepEqual(*l.last, data) {
		return
	}
	l.last = &data
	// A control that is taken off the screen would otherwise go on taking keys.
	for _, window := range fyne.CurrentApp().Driver().AllWindows() {
		if focused, ok := window.Canvas().Focused().(fyne.CanvasObject); ok && contains(l.Box, focused) {
			window.Canvas().Unfocus()
		}
	}
	Put(l.Box, l.build(data)...)
}

func contains(object, target fyne.CanvasObject) bool {
	for _, child := range Children(object) {
		if child == target || contains(child, target) {
			return true
		}
	}
	return false
}

// Parts lists objects, for a Live's build function.
func Parts(objects ...fyne.CanvasObject) []fyne.CanvasObject { return objects }
