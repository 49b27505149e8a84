"""The admission check that has a cluster autoscaler provide nodes, through ProvisioningRequests."""
