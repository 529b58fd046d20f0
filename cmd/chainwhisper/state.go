package main

import "chainwhisper/runtime/config"

// whereabouts is where the signer listens and keeps its brakes.
type whereabouts struct {
	config.Network
	// unsure is why the directory is only the likely one, or nil.
	unsure error
}

// locate finds the signer in spite of a faulty configuration, which a running app does not
// read again, and which must never keep the owner from stopping it.
func locate() (whereabouts, error) {
	var w whereabouts
	cfg, faulty := config.Load()
	if faulty != nil {
		directory, sure, err := config.Locate()
		if err != nil {
			return w, err
		}
		if err := config.CheckDirectory(directory); err != nil {
			return w, err
		}
		if cfg = config.At(directory); !sure {
			w.unsure = faulty
		}
	}
	network, err := cfg.Network()
	if err != nil {
		faulty, network = err, cfg.Presumed()
	}
	if faulty != nil {
		tell("chainwhisper: warning: %s", plainLines(faulty.Error()))
	}
	w.Network = network
	return w, nil
}
