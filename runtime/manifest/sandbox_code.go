package manifest

var sandboxCodeHashes = map[Key]string{}
