package rates

// QoS is what a topic is known to have been published at.
func (c *Counter) QoS(name string) QoSSet {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, _ := c.lookup(name, c.hash(name)); e != nil {
		return e.qos
	}
	return 0
}
