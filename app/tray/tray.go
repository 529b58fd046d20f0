// Package tray draws a menu.Menu in the system tray.
//
// It uses systray directly: Fyne's own tray opens a hidden GL window, which triples the
// memory of an app that has shown nothing yet.
package tray

import (
	"slices"
	"sync/atomic"

	"fyne.io/systray"

	"chainwhisper/app/menu"
	"chainwhisper/signer/owner"
)

// Tray is the app's one tray icon.
type Tray struct {
	// Start and End must be called on the main thread, as the app's loop starts and stops.
	Start, End func()

	next    chan menu.Menu
	mode    owner.Mode
	tooltip string
	top     level
}

// New prepares the icon. On a desktop that can have none, Start and End do nothing.
func New() *Tray {
	t := &Tray{Start: func() {}, End: func() {}, next: make(chan menu.Menu, 1), top: level{}}
	if possible() {
		t.Start, t.End = systray.RunWithExternalLoop(t.onReady, nil)
	}
	return t
}

// Show replaces the menu without waiting for the desktop. Call it from one thread.
func (t *Tray) Show(m menu.Menu) {
	select {
	case <-t.next:
	default:
	}
	t.next <- m
}

// onReady draws the first menu, which systray waits for before it answers the desktop.
func (t *Tray) onReady() {
	settleIn()
	first := <-t.next
	for _, item := range first.Items {
		if item.Key == "" {
			systray.AddSeparator()
		} else {
			t.top.add(item, nil)
		}
	}
	t.draw(first)
	go func() {
		for m := range t.next {
			t.draw(m)
		}
	}()
}

func (t *Tray) draw(m menu.Menu) {
	if m.Mode != t.mode {
		systray.SetIcon(icon(string(m.Mode)))
	}
	if m.Tooltip != t.tooltip {
		systray.SetTooltip(m.Tooltip)
	}
	t.mode, t.tooltip = m.Mode, m.Tooltip
	t.top.draw(m.Items, nil)
}

// level is the entries of one menu by key. They are changed in place: a rebuilt menu has
// new ids, and loses the click of an owner who has it open.
type level map[string]*entry

type entry struct {
	native   *systray.MenuItem
	item     atomic.Pointer[menu.Item]
	children level
}

func (l level) add(item menu.Item, parent *systray.MenuItem) {
	e := &entry{children: level{}}
	label := escape(item.Label)
	switch {
	case parent != nil:
		e.native = parent.AddSubMenuItem(label, "")
	case item.Checkable:
		e.native = systray.AddMenuItemCheckbox(label, "", false)
	default:
		e.native = systray.AddMenuItem(label, "")
	}
	e.item.Store(&menu.Item{Label: item.Label})
	l[item.Key] = e
	go func() {
		for range e.native.ClickedCh {
			if do := e.item.Load().Do; do != nil {
				go do()
			}
		}
	}()
}

func (l level) draw(items []menu.Item, parent *systray.MenuItem) {
	for _, item := range items {
		if item.Key == "" {
			continue
		}
		if l[item.Key] == nil {
			l.add(item, parent)
		}
		l[item.Key].draw(item)
	}
	for key, e := range l {
		if !slices.ContainsFunc(items, func(item menu.Item) bool { return item.Key == key }) {
			e.native.Remove()
			delete(l, key)
		}
	}
}

func (e *entry) draw(item menu.Item) {
	was := e.item.Swap(&item)
	// On Windows and macOS a change to a hidden item can show it again, so it is changed
	// only when it comes back.
	if item.Hidden {
		e.children.draw(nil, e.native)
		if !was.Hidden {
			e.native.Hide()
		}
		return
	}
	if was.Hidden || item.Label != was.Label {
		e.native.SetTitle(escape(item.Label))
	}
	if item.Disabled != e.native.Disabled() {
		choose(item.Disabled, e.native.Disable, e.native.Enable)
	}
	if item.Checked != e.native.Checked() {
		choose(item.Checked, e.native.Check, e.native.Uncheck)
	}
	if was.Hidden {
		e.native.Show()
	}
	e.children.draw(item.Children, e.native)
}

func choose(condition bool, yes, no func()) {
	if condition {
		yes()
	} else {
		no()
	}
}
