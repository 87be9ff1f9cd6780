string id
string label
float32 score                        # from 0.5, the weakest real match, to 1
geometry_msgs/PoseStamped box_pose   # of the middle of its box
geometry_msgs/Vector3 box_size
string holder_id                     # what it is on or in; empty for nothing
string room
bool has_goal
geometry_msgs/PoseStamped goal       # faces it. Only the route service checks that this robot can get there
