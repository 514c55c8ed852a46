"""The store on a deployment with search nodes: `$search` and `$vectorSearch`."""
