package ui

import (
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"fyne.io/fyne/v2"
)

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

// Timer runs a change on the UI thread after a delay. Its zero value is ready.
type Timer struct{ cancel func() }

// Start replaces whatever the timer was waiting to do.
func (t *Timer) Start(delay time.Duration, change func()) {
	t.Stop()
	cancelled := false
	timer := time.AfterFunc(delay, func() {
		Post(func() {
			if !cancelled {
				change()
			}
		})
	})
	t.cancel = func() {
		cancelled = true
		timer.Stop()
	}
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

// NewList returns a part that is hidden while its list is empty.
func NewList[T any](build func([]T) fyne.CanvasObject) *Live[[]T] {
	return NewLive(func(items []T) []fyne.CanvasObject {
		if len(items) == 0 {
			return nil
		}
		return Parts(build(items))
	})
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
	return slices.ContainsFunc(Children(object), func(child fyne.CanvasObject) bool { return child == target || contains(child, target) })
}

// Parts lists objects, for a Live's build function.
func Parts(objects ...fyne.CanvasObject) []fyne.CanvasObject { return objects }

// Each builds an object for each item.
func Each[T any](items []T, build func(T) fyne.CanvasObject) (objects []fyne.CanvasObject) {
	for _, item := range items {
		objects = append(objects, build(item))
	}
	return objects
}
