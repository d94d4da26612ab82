package rabbitmq

var FilterOf = filterOf
