"""The client. Ids and names stay here, and only integer codes go to the engine."""
