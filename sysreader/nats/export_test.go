package nats

var FilterOf = filterOf
