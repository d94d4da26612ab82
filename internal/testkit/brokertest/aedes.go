package brokertest

import (
	"os/exec"
	"strconv"
	"testing"
)

// aedesProgram uses require.resolve because import ignores NODE_PATH.
const aedesProgram = `
import(require.resolve('aedes')).then(async ({ Aedes }) => {
  const broker = await Aedes.createBroker()
  broker.authenticate = (client, user, password, done) => { client.user = user; done(null, true) }
  broker.authorizeSubscribe = (client, sub, done) =>
    done(null, client.user === 'limited' && sub.topic.startsWith('secret') ? null : sub)
  require('node:net').createServer(broker.handle).listen(Number(process.argv[1]), '127.0.0.1')
})`

// StartAedes starts the aedes package that NODE_PATH leads to.
func StartAedes(t testing.TB) *Broker {
	t.Helper()
	optIn(t)
	node, port := Need(t, "node"), FreePort(t)
	if exec.Command(node, "-e", "require.resolve('aedes')").Run() != nil {
		Skip(t, "aedes is not in NODE_PATH")
	}
	return &Broker{Address: Loopback(port), Process: Start(t, exec.Command(node, "-e", aedesProgram, strconv.Itoa(port)), port)}
}
