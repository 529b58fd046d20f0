package app

import (
	"log"
	"strings"

	"github.com/gen2brain/beeep"

	"chainwhisper/icons"
	"chainwhisper/signer/owner"
)

// backlog is how many notices may wait for a slow desktop before newer ones are dropped.
const backlog = 16

// Notifier returns a function that shows a notice without waiting for the desktop.
func Notifier() func(owner.Notice) {
	beeep.AppName = "ChainWhisper"
	queue := make(chan owner.Notice, backlog)
	go func() {
		for notice := range queue {
			if err := beeep.Notify(withoutMarkup(notice.Title), withoutMarkup(notice.Body), icons.Tray(string(owner.ModeManual))); err != nil {
				log.Printf("showing a notification: %v", err)
			}
		}
	}()
	return func(notice owner.Notice) {
		select {
		case queue <- notice:
		default:
		}
	}
}

// withoutMarkup leaves nothing that a desktop would read as markup. Entities will not do, as some
// desktops show them as they are.
func withoutMarkup(text string) string {
	return strings.NewReplacer("<", "‹", ">", "›", "&", "and").Replace(owner.Plain(text, 300))
}
