sessionKey: for-tests
